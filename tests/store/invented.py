"""Generators of invented secrets for the labelled sets."""

import base64
import json
import random
import string
import uuid

rng = random.Random()  # Each set seeds it.
ALNUM = string.ascii_letters + string.digits


def mix(n, alphabet=ALNUM):
    return "".join(rng.choice(alphabet) for _ in range(n))


def hexs(n):
    return mix(n, "0123456789abcdef")


def digits(n):
    return mix(1, "123456789") + mix(n - 1, string.digits)


def letters(n):
    return mix(n, string.ascii_letters)


def base32(n):
    return mix(n, string.ascii_uppercase + "234567")


def urlsafe(n):
    return mix(n, ALNUM + "-_")


def b64(n):
    return mix(n, ALNUM + "+/")


def uid():
    return str(uuid.UUID(int=rng.getrandbits(128), version=4))


def basic(pair):
    return base64.b64encode(pair.encode()).decode()


def segment(obj):
    raw = json.dumps(obj, separators=(",", ":")).encode()
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")


def jwt(alg="HS256", **claims):
    signature = urlsafe({"HS256": 43, "HS512": 86, "ES256": 86, "RS256": 342}[alg])
    return ".".join([segment({"alg": alg, "typ": "JWT"}), segment(claims), signature])


def case(template, secret):
    """Put the secret where the template has <>."""
    return template.replace("<>", secret), secret


def pem(template, kind, width=64, sep="\n", rows=4, pick=1, headers=(), closed=True):
    """Put a private key block where the template has <>; the secret is one body line."""
    body = [b64(width) for _ in range(rows)]
    lines = [f"-----BEGIN {kind}-----", *headers, *body]
    if closed:
        lines += [b64(22) + "==", f"-----END {kind}-----"]
    return template.replace("<>", sep.join(lines)), body[pick]
