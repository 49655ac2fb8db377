"""The routes for machines: `/metrics` for Prometheus, and `/ready` for probes."""

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from edge.station.metrics import Metrics
from edge.station.station import Station


def monitoring_routes(station: Station) -> APIRouter:
    router, registry = APIRouter(), Metrics(station).registry

    @router.get("/metrics")
    def metrics() -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @router.get("/ready")
    async def ready() -> Response:
        return PlainTextResponse("ready\n") if station.ready else PlainTextResponse("not ready\n", 503)

    return router
