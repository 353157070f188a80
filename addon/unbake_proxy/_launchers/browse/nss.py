"""Adds an authority to a Firefox profile as certutil would, with the NSS library that Firefox itself uses.

A program of its own, so that a library that does not suit this Python cannot take the proxy down.
Usage: nss.py FIREFOX_FOLDER PROFILE CERTIFICATE
"""

import ctypes
import ctypes.util
import os
import ssl
import sys
from pathlib import Path
from typing import Any

# What NSS needs comes first, since the loader does not search Firefox's folder.
_LIBRARIES = ("mozglue", "nspr4", "plc4", "plds4", "mozsqlite3", "nssutil3", "nss3")
# CERTDB_VALID_CA | CERTDB_TRUSTED_CA, which certutil writes as "C".
_TRUSTED_AUTHORITY = 0x18


class _Item(ctypes.Structure):  # SECItem
    _fields_ = (("type", ctypes.c_int), ("data", ctypes.c_char_p), ("length", ctypes.c_uint))


def _load(folder: Path) -> ctypes.CDLL:
    """Firefox's own NSS, or the system's where Firefox has none beside it."""
    spellings = ("lib{}.so", "lib{}.dylib", "{}.dll")
    paths = [
        path for name in _LIBRARIES for form in spellings if (path := folder / form.format(name)).exists()
    ]
    if paths and paths[-1].stem.endswith("nss3"):
        return [ctypes.CDLL(str(path), ctypes.RTLD_GLOBAL) for path in paths][-1]
    if name := ctypes.util.find_library("nss3"):
        return ctypes.CDLL(name)
    sys.exit("found no NSS library; on Debian and Ubuntu it is libnss3")


def main(folder: Path, profile: Path, authority: Path) -> None:
    nss = _load(folder)

    def call(name: str, *arguments: Any) -> None:
        if getattr(nss, name)(*arguments) != 0:
            sys.exit(f"{name} failed")

    def make(name: str, *arguments: Any) -> ctypes.c_void_p:
        function = getattr(nss, name)
        function.restype = ctypes.c_void_p
        return ctypes.c_void_p(function(*arguments) or sys.exit(f"{name} failed"))

    os.chdir(profile)  # NSS parses its path, quotes and all, in an encoding that differs by system.
    call("NSS_InitReadWrite", b"sql:.")
    slot, store = make("PK11_GetInternalKeySlot"), make("CERT_GetDefaultCertDB")
    if nss.PK11_NeedUserInit(slot):
        call("PK11_InitPin", slot, None, b"")
    der = ssl.PEM_cert_to_DER_cert(authority.read_text("ascii"))
    certificate = make("CERT_NewTempCertificate", store, ctypes.byref(_Item(0, der, len(der))), None, 0, 1)
    call("PK11_ImportCert", slot, certificate, ctypes.c_ulong(0), b"unbake", 0)
    for_sites_only = (ctypes.c_uint * 3)(_TRUSTED_AUTHORITY, 0, 0)
    call("CERT_ChangeCertTrust", store, certificate, for_sites_only)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
