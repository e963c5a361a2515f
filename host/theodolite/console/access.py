"""Decides who may use the console. It moves motors, so other web sites and strangers nearby must be kept out."""

import secrets
import socket
from ipaddress import ip_address
from urllib.parse import urlsplit

import ifaddr


def _is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True


class Access:
    """Guards a server that was asked to listen on `name`, and is bound to `address`.

    Every path begins with `prefix`.
    """

    def __init__(self, name: str, address: str, port: int) -> None:
        bound = ip_address(address)
        self._loopback = bound.is_loopback
        self.prefix = "/" if self._loopback else f"/{secrets.token_urlsafe(16)}/"
        machine = socket.gethostname().lower()
        self._names = {"localhost", name.lower()} | (set() if self._loopback else {machine, f"{machine}.local"})
        hosts = [f"[{address}]" if bound.version == 6 else address]
        if bound.is_unspecified:
            own = [str(each.ip) for adapter in ifaddr.get_adapters() for each in adapter.ips if each.is_IPv4]
            hosts = sorted(own, key=lambda host: ip_address(host).is_loopback)
        self.urls = [f"http://{host}:{port}{self.prefix}" for host in hosts]

    def refusal(self, path: str, host: str, origin: str | None, steering: bool) -> str | None:
        """Returns the reason to refuse a request with these headers, if there is one."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            name = ""
        # A site that points its own name at this machine still sends that name.
        if not (name in self._names or (_is_address(name) and (ip_address(name).is_loopback or not self._loopback))):
            return "this is not the console's host name"
        if origin != f"http://{host}" and (origin or steering):
            return "only the console's own page may do this"
        if not secrets.compare_digest(path[: len(self.prefix)].encode(errors="replace"), self.prefix.encode()):
            return "use the whole address that theodolite printed"
        return None
