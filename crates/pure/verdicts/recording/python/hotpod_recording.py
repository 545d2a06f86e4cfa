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


def is_code_under_test(path: str) -> bool:
    """Whether a file is the project's, and neither a test nor a helper of tests."""
    relative = os.path.relpath(path)
    is_library = relative.startswith("..") or "-packages" in relative or "/lib/python" in path
    return not is_library and "test" not in relative.lower() and not path.startswith("<")


def skip_remark(error: BaseException | None) -> str | None:
    """A skip that the code under test raised is no decision of the tests."""
    trace = error.__traceback__ if error else None
    while trace:
        frame = trace.tb_frame
        if frame.f_code.co_filename.endswith(".py") and is_code_under_test(frame.f_code.co_filename):
            return "not-run"
        trace = trace.tb_next
    return None


class PytestPlugin:
    """Under xdist this is in the controller, which hears of every worker's tests."""

    def __init__(self) -> None:
        self.report = Report("pytest")
        self.results: dict[str, tuple[str, str | None]] = {}
        self.remarks: dict[str, str | None] = {}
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

    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        if not self.has_plan:
            self.has_plan = True
            self.report.write(planned=list(ids))

    pytest_xdist_node_collection_finished.pytest_impl = {"optionalhook": True}  # type: ignore[attr-defined]

    def pytest_runtest_makereport(self, item: Any, call: Any) -> None:
        if call.excinfo and call.excinfo.typename in ("Skipped", "SkipTest", "XFailed"):
            self.remarks[item.nodeid] = skip_remark(call.excinfo.value)

    def pytest_runtest_logreport(self, report: Any) -> None:
        name = report.nodeid
        status, remark = self.results.get(name, ("skipped", "not-run"))
        if report.outcome == "rerun":
            status, remark = "skipped", "not-run"
        elif report.failed or status == "failed":
            status, remark = "failed", None
        elif report.skipped or hasattr(report, "wasxfail"):
            status, remark = "skipped", self.remarks.get(name)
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
                report.test(test._testMethodName, status, "not-loaded")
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
            note(test, "skipped", skip_remark(sys.exc_info()[1]))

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
        run_suite = module.TestSuite.run
        parse_arguments = module.TestProgram.parseArgs

        def begin_and_parse(program: Any, arguments: Any) -> None:
            cls.begin()
            parse_arguments(program, arguments)

        def run_and_record(suite: Any, result: Any, *rest: Any, **named: Any) -> Any:
            # Any other result is a script's own business, or a parallel worker's.
            if isinstance(result, module.TextTestResult):
                cls.begin()
            report, cls.waiting = cls.waiting, None
            if report is None:
                return run_suite(suite, result, *rest, **named)
            report.write(planned=[test.id() for test in each_test(suite) if not is_placeholder(test)])
            listen(result, report)
            outcome = run_suite(suite, result, *rest, **named)
            report.finish()
            return outcome

        module.TestProgram.parseArgs = begin_and_parse
        module.TestSuite.run = run_and_record


class AfterImport:
    """An import hook that patches a runner's module once it is loaded."""

    def __init__(self) -> None:
        self.patches: dict[str, Callable[[Any], None]] = {
            "_pytest.config": patch_pytest,
            "unittest": Unittest.patch,
        }

    def find_spec(self, name: str, _path: object = None, _target: object = None) -> Any:
        patch = self.patches.pop(name, None)
        if patch is None:
            return None
        from importlib.util import find_spec

        spec: Any = find_spec(name)
        if spec is None or not hasattr(spec.loader, "path"):
            return spec
        execute = spec.loader.exec_module

        def execute_and_patch(module: ModuleType) -> None:
            del spec.loader.exec_module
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
