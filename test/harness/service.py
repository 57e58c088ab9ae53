"""The service, as a session sees it in gpujoin.devices."""

from .server import wait_until


def await_service(session):
    """Returns its process id, once there is one."""
    query = "SELECT service_pid FROM gpujoin.devices"
    return int(wait_until(lambda: session.rows(query), "the service")[0][0])


def await_idle_device(session):
    """Waits until only the cache has memory on the devices. A benchmark times this."""
    query = "SELECT FROM gpujoin.devices HAVING sum(memory_used - cache_used) = 0"
    wait_until(lambda: session.rows(query), "the device's memory to be freed", pause=0.001)
