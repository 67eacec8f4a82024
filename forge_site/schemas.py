"""The API's OpenAPI schema, and the JSON Schemas of the documents."""

from functools import cache
from typing import Any

from django.http import Http404
from django.utils.module_loading import import_string
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from missions.api.common import Detail

DOCUMENTS = {
    "spec-v1": "evidence.spec_v1.SpecV1",
    "spec-v2": "evidence.spec.Spec",
    "research-proposal-v1": "studio.proposals.contracts.ResearchProposal",
    "verified-result-v1": "studio.proposals.contracts.VerifiedResult",
}
NAMES = ["openapi", *DOCUMENTS]
_ANY_CALL = {
    "401": "No valid token",
    "403": "Beyond the token's scope, or its holder's role",
    "422": "Bad input",
    "429": "Too many requests; see Retry-After",
    "503": "The database or the store is out of reach, or the disk is full; see Retry-After",
}


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = "forge_site.api.BearerAuthentication"
    name = "bearer"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


@cache
def schema(name: str) -> dict[str, Any]:
    if name != "openapi":
        dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
        return dialect | import_string(DOCUMENTS[name]).model_json_schema()
    document = SchemaGenerator().get_schema(public=True)
    detail = {"application/json": {"schema": {"$ref": "#/components/schemas/Detail"}}}
    document["components"]["responses"] = {
        status: {"description": meaning, "content": detail} for status, meaning in _ANY_CALL.items()
    }
    shared = {status: {"$ref": f"#/components/responses/{status}"} for status in _ANY_CALL}
    for calls in document["paths"].values():
        for call in calls.values():
            call["responses"] |= shared
    return document


class OpenApi(APIView):
    @extend_schema(operation_id="get_openapi", responses=dict)
    def get(self, request: Request) -> Response:
        return Response(schema("openapi"))


class JsonSchema(APIView):
    @extend_schema(operation_id="get_json_schema", responses={200: dict, 404: Detail})
    def get(self, request: Request, name: str) -> Response:
        if name not in NAMES:
            raise Http404(f"The schemas are {', '.join(NAMES)}.")
        return Response(schema(name))
