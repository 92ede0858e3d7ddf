import signal

import pytest

from support import programs

SLOW_TEST_SECONDS = 3600


def pytest_configure():
    # A shell's background job ignores Ctrl-C, and so would the programs that the tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(config, items):
    if not config.pluginmanager.hasplugin("timeout"):  # a board's own pytest may lack it
        return
    for item in items:
        if item.get_closest_marker("slow"):
            item.add_marker(pytest.mark.timeout(SLOW_TEST_SECONDS))


@pytest.fixture(scope="session", autouse=True)
def only_declared_programs_in_ci():
    """CI's machine has many programs that a user's lacks, and would hide that a test needs one."""
    with pytest.MonkeyPatch.context() as patch:
        if programs.in_ci():
            patch.setenv("PATH", programs.DECLARED_PATH)
        yield


@pytest.fixture(autouse=True)
def needs_end_with_their_test():
    yield
    programs.forget_needs()


def pytest_terminal_summary(terminalreporter):
    if lines := list(programs.left_out(terminalreporter.stats.get("skipped", []))):
        terminalreporter.write_sep("=", "tests left out for a missing program", yellow=True)
        terminalreporter.write_line("\n".join(lines))
