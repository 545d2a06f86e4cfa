"""Records each test of pytest and unittest, as lines of JSON.

Every Python of a check loads this, so it imports little until a runner starts.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from types import ModuleType
    from typing import Any

ADDED = {"PATH": ":", "PYTHONPATH": ":", "NODE_OPTIONS": " ", "PYTEST_ADDOPTS": " "}
REPORTS = os.environ.get("LAUNCHPAD_REPORTS", "")
FOLDER = os.path.join(os.getcwd(), "")


def restore(name: str) -> None:
    """Takes what was added for recording out of one variable."""
    added = os.environ.get("LAUNCHPAD_ADDED_" + name)
    if added and name in os.environ:
        separator = ADDED[name]
        padded = separator + os.environ[name] + separator
        os.environ[name] = padded.replace(separator + added + separator, separator)[1:-1]
        if not os.environ[name]:
            del os.environ[name]


class Report:
    """One run of a runner. Only the outermost is recorded: the others belong to its tests."""

    current: Report | None = None

    def __init__(self, runner: str) -> None:
        from json import dumps

        # Kept here, since tests replace such functions with mocks.
        self.dumps = dumps
        self.append = os.write
        self.getpid = os.getpid
        self.pid = os.getpid()
        name = f"launchpad-records-{os.urandom(8).hex()}"
        self.file = os.open(os.path.join(REPORTS, name), os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self.write(started=runner)
        os.environ.pop("LAUNCHPAD_REPORTS", None)
        for variable in ADDED:
            restore(variable)
        Report.current = self

    def write(self, **record: object) -> None:
        if self.getpid() == self.pid:
            self.append(self.file, (self.dumps(record) + "\n").encode())

    def test(self, name: str, status: str, remark: str | None = None) -> None:
        self.write(test={"name": name, "status": status, "remark": remark})

    def finish(self) -> None:
        self.write(finished=True)
        Report.current = None


def skip_remark(files: Sequence[str]) -> str | None:
    """Marks a skip that the code under test raised. `files` are those on the stack, innermost last."""
    inside = [file[len(FOLDER) :] for file in files if file.startswith(FOLDER)]
    own = [file for file in inside if "-packages/" not in file and "/lib/python" not in file]
    return "skipped-by-code" if own and "test" not in own[-1].lower() else None


def files_on_stack(error: BaseException | None) -> list[str]:
    files = []
    trace = error.__traceback__ if error else None
    while trace:
        files.append(trace.tb_frame.f_code.co_filename)
        trace = trace.tb_next
    return files


def hook(**options: bool) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Does what `pytest.hookimpl` does, without importing pytest."""

    def mark(function: Callable[..., Any]) -> Callable[..., Any]:
        vars(function)["pytest_impl"] = options
        return function

    return mark


class PytestPlugin:
    """Under xdist this is in the controller, which hears of every worker's tests."""

    def __init__(self) -> None:
        self.report = Report("pytest")
        self.results: dict[str, tuple[str, str | None]] = {}
        self.stacks: dict[str, list[str]] = {}
        self.examples: set[str] = set()
        self.has_plan = False

    def pytest_configure(self, config: Any) -> None:
        # One file that cannot be imported would hide how all the others do.
        config.option.continue_on_collection_errors = True
        self.only_lists = config.option.collectonly

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.report.test(report.nodeid or "collection", "failed", "not-loaded" if report.nodeid else "not-a-test")

    def pytest_collection_finish(self, session: Any) -> None:
        self.examples = {item.nodeid for item in session.items if hasattr(item, "dtest")}
        if not self.only_lists:
            self.report.write(planned=[item.nodeid for item in session.items])

    @hook(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        if not self.has_plan:
            self.has_plan = True
            self.report.write(planned=list(ids))

    # As a wrapper it comes before the hook that turns unittest's skips into pytest's.
    @hook(hookwrapper=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Iterator[None]:
        if call.excinfo:
            self.stacks[item.nodeid] = files_on_stack(call.excinfo.value)
        yield

    def pytest_runtest_logreport(self, report: Any) -> None:
        name = report.nodeid
        status, remark = self.results.get(name, ("skipped", "not-run"))
        if report.outcome == "rerun":
            status, remark = "skipped", "not-run"
        elif report.failed or status == "failed":
            status, remark = "failed", None
        elif report.skipped or hasattr(report, "wasxfail"):
            # A worker of xdist sends only the place of a skip.
            place = report.longrepr[:1] if isinstance(report.longrepr, (tuple, list)) else []
            status, remark = "skipped", skip_remark(self.stacks.get(name, place))
        elif report.when == "call":
            status, remark = "passed", "example" if name in self.examples else None
        self.results[name] = (status, remark)
        # A worker that crashed reports under no phase.
        if report.when not in ("setup", "call"):
            self.report.test(name, *self.results.pop(name))

    def pytest_unconfigure(self) -> None:
        self.report.finish()


def patch_pytest(module: Any) -> None:
    consider_env = module.PytestPluginManager.consider_env

    def consider_env_and_record(manager: Any) -> None:
        consider_env(manager)
        if Report.current is None:
            manager.register(PytestPlugin(), "launchpad-recording")

    module.PytestPluginManager.consider_env = consider_env_and_record


def each_test(suite: Any) -> Iterator[Any]:
    if hasattr(suite, "id"):
        yield suite
    elif hasattr(suite, "__iter__"):
        for part in suite:
            yield from each_test(part)


def is_placeholder(test: Any) -> bool:
    """Whether unittest made this test up, for a module that it could not load."""
    return bool(type(test).__module__ == "unittest.loader")


def listen(result: Any, report: Report) -> None:
    """Makes a unittest result record each test as it stops."""
    outcomes: dict[str, tuple[str, str | None]] = {}

    def note(test: Any, status: str, remark: str | None = None) -> None:
        test = getattr(test, "test_case", test)
        name = test.id()
        if is_placeholder(test):
            if status == "failed":
                # A module that the command names is known only by the last part of its name.
                module = test._testMethodName
                is_part = any("." + module in word.replace("/", ".") for word in sys.argv[1:])
                report.test(module, status, "not-a-test" if is_part else "not-loaded")
        elif not hasattr(test, "_testMethodName"):
            # The set-up of a class or module, named as in `setUpClass (module.Class)`.
            if status == "failed":
                report.test(name, status, "not-a-test")
            elif remark is None:
                report.write(skipped=name.partition("(")[2].rstrip(")") + ".")
        elif outcomes.get(name, ("", None))[0] != "failed":
            outcomes[name] = (status, "example" if hasattr(test, "_dt_test") else remark)

    def stop(test: Any) -> None:
        if not is_placeholder(test):
            report.test(test.id(), *outcomes.pop(test.id(), ("skipped", None)))

    def subtest(test: Any, _subtest: Any, error: Any) -> None:
        note(test, "failed" if error else "passed")

    def skip(test: Any, _reason: str) -> None:
        if not hasattr(test, "test_case"):
            note(test, "skipped", skip_remark(files_on_stack(sys.exc_info()[1])))

    listeners: dict[str, Callable[..., None]] = {
        "addSuccess": lambda test: note(test, "passed"),
        "addError": lambda test, _error: note(test, "failed"),
        "addFailure": lambda test, _error: note(test, "failed"),
        "addUnexpectedSuccess": lambda test: note(test, "failed"),
        "addSubTest": subtest,
        "addSkip": skip,
        "stopTest": stop,
    }

    def attach(method: str, listener: Callable[..., None]) -> None:
        original = getattr(result, method)

        def both(*arguments: Any) -> Any:
            listener(*arguments)
            return original(*arguments)

        setattr(result, method, both)

    for method, listener in listeners.items():
        attach(method, listener)


class Unittest:
    """A run of unittest, which begins before its tests are imported if that can be seen."""

    waiting: Report | None = None

    @classmethod
    def begin(cls) -> None:
        if Report.current is None:
            cls.waiting = Report("unittest")

    @classmethod
    def patch(cls, module: Any) -> None:
        parse_arguments = module.TestProgram.parseArgs

        def begin_and_parse(program: Any, arguments: Any) -> None:
            cls.begin()
            parse_arguments(program, arguments)

        def recording(run: Callable[..., Any]) -> Callable[..., Any]:
            def run_and_record(suite: Any, result: Any, *rest: Any, **named: Any) -> Any:
                # Any other result is a script's own business, or a parallel worker's.
                if isinstance(result, module.TextTestResult):
                    cls.begin()
                report, cls.waiting = cls.waiting, None
                if report is None:
                    return run(suite, result, *rest, **named)
                tests = [test.id() for test in each_test(suite) if not is_placeholder(test)]
                report.write(planned=tests)
                listen(result, report)
                outcome = run(suite, result, *rest, **named)
                report.finish()
                return outcome

            return run_and_record

        module.TestProgram.parseArgs = begin_and_parse
        module.TestSuite.run = recording(module.TestSuite.run)
        # A suite with a `run` of its own, such as Django's parallel one, is still called.
        module.TestSuite.__call__ = recording(module.TestSuite.__call__)


class AfterImport:
    """An import hook that patches a runner's module once it is loaded."""

    def __init__(self) -> None:
        self.patches: dict[str, Callable[[Any], None]] = {
            "_pytest.config": patch_pytest,
            "unittest": Unittest.patch,
        }

    def find_spec(self, name: str, _path: object = None, _target: object = None) -> Any:
        if name not in self.patches:
            return None
        from importlib.util import find_spec

        # Taken out while the other finders are asked. A module may be found and not yet loaded.
        patch = self.patches.pop(name)
        try:
            spec: Any = find_spec(name)
        finally:
            self.patches[name] = patch
        if spec is None or not hasattr(spec.loader, "path"):
            return spec
        execute = spec.loader.exec_module

        def execute_and_patch(module: ModuleType) -> None:
            del spec.loader.exec_module
            self.patches.pop(name, None)
            execute(module)
            if hasattr(module, "TestProgram") or hasattr(module, "PytestPluginManager"):
                patch(module)

        spec.loader.exec_module = execute_and_patch
        return spec


def is_unittest_script(path: str) -> bool:
    """Whether Python was started on a file of tests, which imports the code before its runner."""
    if not path.endswith(".py") or not os.path.isfile(path):
        return False
    with open(path, "rb") as script:
        return b"\n    unittest.main(" in script.read()


def start() -> None:
    if not REPORTS or not os.access(REPORTS, os.W_OK):
        return
    restore("PYTEST_ADDOPTS")
    sys.meta_path.insert(0, AfterImport())
    if is_unittest_script(getattr(sys, "argv", [""])[0]):
        Unittest.begin()
