"""This round's checks."""

from kit import entry, run

run(
    {
        "greets by name": lambda: entry("Ada").stdout == "Hello, Ada!\n",
        "refuses to greet nobody": lambda: (entry("Ada").returncode, entry().returncode) == (0, 1),
    }
)
