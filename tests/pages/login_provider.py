"""Django OAuth Toolkit as an OpenID provider on a loopback port.

The arguments are the port, the client's secret and its redirect address. `/enter/NAME` stands in for
a login form: it logs that user in, as a member of the group `NAME-team`.
"""

import importlib
import secrets
import sys
from typing import Any
from wsgiref.simple_server import make_server

urlpatterns: list[Any] = []


def load(module: str) -> Any:
    """Most of Django can be imported only once it is set up, and it has no type hints."""
    return importlib.import_module(module)


def configure() -> None:
    key = load("jwcrypto.jwk").JWK.generate(kty="RSA", size=2048)
    load("django.conf").settings.configure(
        SECRET_KEY=secrets.token_hex(),
        ALLOWED_HOSTS=["127.0.0.1"],
        ROOT_URLCONF=__name__,
        DATABASES={
            "default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "provider.db"}
        },
        PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
        INSTALLED_APPS=[
            "django.contrib.auth",
            "django.contrib.contenttypes",
            "django.contrib.sessions",
            "oauth2_provider",
        ],
        MIDDLEWARE=[
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
        ],
        MIGRATION_MODULES=dict.fromkeys(
            ["auth", "contenttypes", "sessions", "oauth2_provider"]
        ),
        OAUTH2_PROVIDER={
            "OIDC_ENABLED": True,
            "OIDC_RSA_PRIVATE_KEY": key.export_to_pem(
                private_key=True, password=None
            ).decode(),
            "PKCE_REQUIRED": True,
            "SCOPES": {scope: scope for scope in ["openid", "profile", "email"]},
            "OAUTH2_VALIDATOR_CLASS": f"{__name__}.Validator",
        },
    )
    load("django").setup()
    members = {"oidc_claim_scope": None, "get_additional_claims": claims}
    base = load("oauth2_provider.oauth2_validators").OAuth2Validator
    globals()["Validator"] = type("Validator", (base,), members)
    load("django.core.management").call_command("migrate", run_syncdb=True, verbosity=0)


def claims(_validator: Any, request: Any) -> dict[str, Any]:
    name = request.user.username
    return {"preferred_username": name, "groups": [f"{name}-team"]}


def enter(request: Any, name: str) -> Any:
    auth = load("django.contrib.auth")
    auth.login(request, auth.get_user_model().objects.get_or_create(username=name)[0])
    return load("django.http").HttpResponse()


def main(port: str, secret: str, redirect: str) -> None:
    configure()
    urls = load("django.urls")
    urlpatterns.append(urls.path("enter/<name>", enter))
    urlpatterns.append(urls.path("o/", urls.include("oauth2_provider.urls")))
    load("oauth2_provider.models").Application.objects.create(
        client_id="transload",
        client_secret=secret,
        client_type="confidential",
        authorization_grant_type="authorization-code",
        redirect_uris=redirect,
        algorithm="RS256",
        skip_authorization=True,
    )
    server = make_server(
        "127.0.0.1", int(port), load("django.core.wsgi").get_wsgi_application()
    )
    print("listening", flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
