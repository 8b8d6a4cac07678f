"""What the front remembers beside moto's own state, and one call as its rules see it."""

import datetime
import time
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache
from types import SimpleNamespace
from typing import Any

import moto.core.utils
from moto.backends import get_backend
from moto.moto_server.werkzeug_app import create_backend_app
from moto.utilities.utils import get_partition

from .wire import Json, Operation, RefusedError, Reply

ACCOUNT = "123456789012"
REGION = "us-east-1"


class World:
    def __init__(self) -> None:
        self.now = time.time()
        self.settings: Json = {}
        # When each object was made or last changed, by any hashable name for it.
        self.since: dict[object, float] = {}
        # The parameters and the reply of the first call with each client token.
        self.tokens: dict[tuple[str, str], tuple[Json, Reply]] = {}
        # When each alias was created, by region and name. moto does not keep that.
        self.alias_dates: dict[tuple[str, str], float] = {}
        # When each temporary access key expires.
        self.expiries: dict[str, float] = {}
        # moto's replies to reads since the last change. They take most of a test's time.
        self.reads: dict[object, Reply] = {}
        # For each read of KMS: its reply from before a change, and how often it was asked since.
        self.kms_past: dict[object, tuple[Reply, int]] = {}
        self._timers: list[tuple[float, Callable[[], None]]] = []
        self._lend_clock_to_moto()

    def advance(self, now: float, settings: Json) -> None:
        self.now, self.settings = now, settings
        due = sorted((timer for timer in self._timers if timer[0] <= now), key=lambda t: t[0])
        self._timers = [timer for timer in self._timers if timer[0] > now]
        for _, action in due:
            action()
            self.reads.clear()

    def later(self, setting: str, action: Callable[[], None]) -> None:
        """Runs `action` before the first call that comes this setting's seconds from now."""
        self._timers.append((self.now + self.settings.get(setting, 0), action))

    def touch(self, name: object) -> None:
        self.since[name] = self.now

    def is_recent(self, name: object, setting: str) -> bool:
        return name in self.since and self.now < self.since[name] + self.settings.get(setting, 0)

    def _lend_clock_to_moto(self) -> None:
        world = self

        class Clock(datetime.datetime):
            @classmethod
            def now(cls, tz: datetime.tzinfo | None = None) -> Any:
                return datetime.datetime.fromtimestamp(world.now, tz)

        vars(moto.core.utils)["datetime"] = SimpleNamespace(**vars(datetime) | {"datetime": Clock})


@cache
def _moto(service: Any) -> Any:
    return create_backend_app(service).test_client()


@dataclass
class Call:
    world: World
    operation: Operation
    params: Json
    account: str = ACCOUNT
    region: str = REGION
    access_key: str = "OUTSIDE"
    # An administrator's call, which meets no lag.
    outside: bool = False

    @property
    def partition(self) -> str:
        return str(get_partition(self.region))

    def backend(self, service: Any) -> Any:
        place = self.partition if service in ("iam", "sts") else self.region
        return get_backend(service)[self.account][place]

    def unseen(self, name: object) -> bool:
        """Whether the reads of its own service still miss an object or a change."""
        return not self.outside and self.world.is_recent(name, "readLagSeconds")

    def unpropagated(self, name: object) -> bool:
        """Whether the users of an IAM object still miss it."""
        return not self.outside and self.world.is_recent(name, "propagationSeconds")

    def forward(self) -> Reply:
        """moto's answer to the parameters as they are now. A refusal is raised."""
        if not self.operation.is_read:
            return self._ask_moto()
        service, reads = self.operation.service, self.world.reads
        asker = self.access_key if service == "sts" else self.account
        question = (asker, self.region, service, self.operation.action, repr(self.params))
        if question not in reads:
            reads[question] = self._ask_moto()
        return deepcopy(reads[question])

    def _ask_moto(self) -> Reply:
        service, request = self.operation.service, self.operation.encode(self.params)
        scope = f"{self.access_key}/20250101/{self.region}/{service}/aws4_request"
        signature = f"Credential={scope}, SignedHeaders=host, Signature=0"
        headers = request["headers"] | {
            "Authorization": f"AWS4-HMAC-SHA256 {signature}",
            "x-moto-account-id": self.account,
        }
        base_url = f"https://{service}.{self.region}.amazonaws.com"
        got = _moto(service).post("/", base_url=base_url, headers=headers, data=request["body"])
        reply = Reply(got.status_code, got.text, {"content-type": got.content_type})
        if reply.status == 200:
            return reply
        error = self.operation.parse(reply)["Error"]
        raise RefusedError(error["Code"], error["Message"], reply.status)

    def result(self) -> Json:
        return self.operation.parse(self.forward())

    def aside(self, action: str, params: Json) -> Json:
        """moto's answer to another call of the same service."""
        operation = Operation(self.operation.service, action)
        return replace(self, operation=operation, params=params).result()

    def reply(self, **result: object) -> Reply:
        return self.operation.reply(result)


Rule = Callable[[Call], Reply]
RULES: dict[tuple[str, str], Rule] = {}


def rule(service: str, *actions: str) -> Callable[[Rule], Rule]:
    """Puts a function between these actions and moto."""

    def register(function: Rule) -> Rule:
        RULES.update({(service, action): function for action in actions})
        return function

    return register
