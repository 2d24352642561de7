"""Waits and timeouts that hold on a machine of any speed."""

import time

# Only a test that hangs waits this long.
LONGEST_WAIT = 120


def wait_until(condition):
    deadline = time.monotonic() + LONGEST_WAIT
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def with_short_timeout(check, timeout):
    """Returns check(timeout), which needs some call to finish in that time.

    A machine that is too slow for it gets twice as long. A fault fails it at every timeout.
    """
    while 4 * timeout < LONGEST_WAIT:
        try:
            return check(timeout)
        except Exception as error:
            print(f"failed with a timeout of {timeout} s: {error!r}")
        timeout *= 2
    return check(timeout)
