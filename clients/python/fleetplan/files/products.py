"""The catalog's hardware and models by the names that people use: `HGX B200`, `Llama 3.3 70B`."""

import re
from functools import lru_cache

from fleetplan.files.catalog_ids import GPUS_PER_UNIT, MODELS

# Words that tell no two products apart. `PCIe` and `NVL36` do, and so are not among them.
_PACKAGING = re.compile(
    r"^[\w-]+/|\b(nvidia|amd|instinct|meta|[hd]gx|sxm\d?|nvl72|servers?|racks?|nodes?|gpus?|instruct|(nv|mx)?fp[48]|bf16)\b"
    r"|\b8 ?x|x ?8\b|\b8[- ](?=gpu)|\b\d+ ?gb\b"
)
_ACTIVE_PARAMETERS = re.compile(r"-a\d+b$")
_SPELT_AS_AN_ID = re.compile(r"[a-z0-9._-]+")


def _essence(name: str) -> str:
    return re.sub(r"[^a-z0-9.]", "", _PACKAGING.sub("", name.lower().replace("_", " ")))


@lru_cache(maxsize=4096)
def product_named(kind: str, name: str) -> str | None:
    """The id of the one system or model that a name can only mean. A near miss is another product."""
    ids = {"system": GPUS_PER_UNIT, "model": MODELS}.get(kind, ())
    essence = _essence(name[:100])
    found = [each for each in ids if essence in (_essence(each), _essence(_ACTIVE_PARAMETERS.sub("", each)))]
    return found[0] if len(found) == 1 else None


def built_in_id(kind: str, name: str) -> str | None:
    """As `product_named`, but not for a name such as `hgx-b200`, which may be an id in a server's catalog."""
    return None if _SPELT_AS_AN_ID.fullmatch(name) else product_named(kind, name)
