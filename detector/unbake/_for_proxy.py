"""All that the proxy may use of the library beyond its public names. It changes with the proxy."""

from unbake._detection.priors import Hints, gather
from unbake._detection.site_memory import site_of
from unbake._encodings.decoders import decode_as
from unbake._encodings.labels import intended_encoding, require_encoding
from unbake._encodings.table import ENCODINGS
from unbake._methods.engine import ENGINE_NAME
from unbake._response.delivery import Action, Flag, Plan
from unbake._response.edits import edited_fields, with_added
from unbake._response.evidence import LEAVE, MAX_BODY_BYTES, Evidence, Mode, SiteContext
from unbake._response.exchange import Exchange, Headers, by_name, read_exchange
from unbake._response.plan import plan, plan_if_plainly_utf8
from unbake._text.output import printable
from unbake._web import html_syntax
from unbake._web.content_codings import Body, read_body
from unbake._web.declarations import written_label

__all__ = [
    "ENCODINGS",
    "ENGINE_NAME",
    "LEAVE",
    "MAX_BODY_BYTES",
    "Action",
    "Body",
    "Evidence",
    "Exchange",
    "Flag",
    "Headers",
    "Hints",
    "Mode",
    "Plan",
    "SiteContext",
    "by_name",
    "decode_as",
    "edited_fields",
    "gather",
    "html_syntax",
    "intended_encoding",
    "plan",
    "plan_if_plainly_utf8",
    "printable",
    "read_body",
    "read_exchange",
    "require_encoding",
    "site_of",
    "with_added",
    "written_label",
]
