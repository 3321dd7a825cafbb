"""How much one client may ask. Counts live in memory, under a salted hash of the address."""

import hmac
import secrets
import time
from math import ceil

from limits import RateLimitItem, parse
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter
from starlette.exceptions import HTTPException
from starlette.requests import Request

# A classroom shares an address, and each page there fetches a block of sounds at once.
REQUESTS = "500 per second"
RUNS = "300 per hour"
MOST_BODY_BYTES = 64 * 1024
MOST_CONNECTIONS = 1000


class Limiter:
    def __init__(self) -> None:
        self._counts, self._salt = FixedWindowRateLimiter(MemoryStorage()), secrets.token_bytes()
        self._requests, self._runs = parse(REQUESTS), parse(RUNS)

    def count_request(self, request: Request) -> None:
        self._count(request, "requests", self._requests)

    def count_run(self, request: Request) -> None:
        self._count(request, "runs", self._runs)

    def _count(self, request: Request, kind: str, limit: RateLimitItem) -> None:
        address = request.client.host if request.client else ""
        client = hmac.digest(self._salt, address.encode(), "sha256").hex()
        if not self._counts.hit(limit, kind, client):
            wait_s = self._counts.get_window_stats(limit, kind, client).reset_time - time.time()
            raise HTTPException(429, headers={"Retry-After": str(max(ceil(wait_s), 1))})
