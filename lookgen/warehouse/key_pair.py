"""Snowflake's sign-in with a key pair. No message here repeats a value, since a key may stand where a path should."""

import base64
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lookgen.errors import SettingsError

KEY_VARIABLE = "LOOKGEN_PRIVATE_KEY"
PASSPHRASE_VARIABLE = "LOOKGEN_PRIVATE_KEY_PASSPHRASE"
URL_OPTIONS = ("private_key_file", "private_key_file_pwd")

_AUTHENTICATOR = "SNOWFLAKE_JWT"
# A pipeline's variable may have lost its line breaks, or have them as \n.
_NOT_BASE64 = re.compile(r"-----[A-Z ]+-----|\\[rn]|\s")


def with_key_pair(options: Mapping[str, str], given: dict[str, Any]) -> dict[str, Any]:
    """Adds the key from a file or the environment to the driver's arguments, unless they name another way in."""
    asked = {**options, **given}
    path, text = asked.get("private_key_file"), os.environ.get(KEY_VARIABLE, "").strip()
    is_wanted = str(asked.get("authenticator", _AUTHENTICATOR)).upper() == _AUTHENTICATOR
    if "private_key" in asked or not (is_wanted and (path or text)):
        return given
    passphrase = asked.get("private_key_file_pwd") or os.environ.get(PASSPHRASE_VARIABLE, "").rstrip("\r\n")
    key = _unlocked(_read(path) if path else text, passphrase, "private_key_file" if path else KEY_VARIABLE)
    others = {name: value for name, value in given.items() if name not in URL_OPTIONS}
    return others | {"authenticator": _AUTHENTICATOR, "private_key": key}


def _read(path: str) -> str:
    try:
        return Path(path).expanduser().read_text("utf-8-sig", errors="replace")
    except OSError as error:
        raise SettingsError(
            f"private_key_file cannot be read: {error.strerror}.",
            advice=f"Give it the path of the key's file, or put the key itself in {KEY_VARIABLE}.",
        ) from None


def _unlocked(text: str, passphrase: object, where: str) -> bytes:
    """Gives the private key as unencrypted DER, the one form that every version of the driver takes."""
    from cryptography.hazmat.primitives import serialization

    password = passphrase if isinstance(passphrase, bytes) else str(passphrase).encode()
    try:
        der = base64.b64decode(_NOT_BASE64.sub("", text), validate=True)
        key = serialization.load_der_private_key(der, None)
    except ValueError:
        raise SettingsError(
            f"{where} does not hold a private key.",
            advice="It takes the text of a PKCS #8 file, "
            "which starts with BEGIN PRIVATE KEY or BEGIN ENCRYPTED PRIVATE KEY.",
        ) from None
    except TypeError:  # it is encrypted
        try:
            key = serialization.load_der_private_key(der, password or None)
        except (TypeError, ValueError):
            problem = "the passphrase does not open it" if password else "no passphrase is given"
            raise SettingsError(
                f"the key in {where} is encrypted, and {problem}.",
                advice=f"Set {PASSPHRASE_VARIABLE} to its passphrase.",
            ) from None
    form = serialization.Encoding.DER, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return bytes(key.private_bytes(*form))
