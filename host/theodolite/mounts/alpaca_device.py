"""Requests to one device of an ASCOM Alpaca server."""

import itertools
import os
import threading
from typing import Any

import requests

from theodolite.mounts import Refusal

ANSWER_S = 5.0
NOT_IMPLEMENTED = 0x400

_transactions = itertools.count(1)


class _NotImplemented(Refusal):
    pass


class Device(threading.local):
    """Each thread has a connection of its own, so no request waits for another thread's."""

    def __init__(self, address: str, kind: str, number: str) -> None:
        self._url, self._session = f"http://{address}/api/v1/{kind}/{int(number or 0)}", requests.Session()
        self._session.trust_env = False  # a proxy has no business between us and a motor

    def get(self, name: str, **fields: object) -> Any:
        return self._ask("GET", name, fields)

    def optional(self, name: str) -> Any:
        """Returns a property, or None if the driver leaves it out."""
        try:
            return self.get(name)
        except _NotImplemented:
            return None

    def put(self, name: str, **fields: object) -> None:
        self._ask("PUT", name, fields)

    def _ask(self, method: str, name: str, fields: dict[str, Any]) -> Any:
        fields |= {"ClientID": os.getpid(), "ClientTransactionID": next(_transactions)}
        query, form = (fields, None) if method == "GET" else (None, fields)
        try:
            response = self._session.request(method, f"{self._url}/{name.lower()}", query, form, timeout=ANSWER_S)
        except (requests.ConnectionError, requests.Timeout) as error:
            raise OSError("no Alpaca server answers") from error
        if not response.ok:
            raise Refusal(f"the server refused {name}: {' '.join(response.text.split())[:200]}")
        try:
            answer = response.json()
            number = answer["ErrorNumber"]
        except (ValueError, TypeError, KeyError) as error:
            raise OSError("what answers there is not an Alpaca server") from error
        if number:
            kind = _NotImplemented if number == NOT_IMPLEMENTED else Refusal
            raise kind(f"the driver refused {name}: {' '.join(str(answer.get('ErrorMessage')).split())}")
        return answer.get("Value")
