"""All that the proxy may use of the library beyond its public names. It changes with the proxy."""

from unbake._command.report import standard_streams
from unbake._detection.priors import gather
from unbake._detection.site_memory import site_of
from unbake._encodings.decoders import decode_as
from unbake._encodings.labels import intended_encoding, require_encoding
from unbake._encodings.table import ENCODINGS
from unbake._methods.engine import ENGINE_NAME, load_engine
from unbake._response.exchange import Exchange, Headers, by_name, read_exchange
from unbake._response.plan import Action, Flag, Plan, with_added
from unbake._response.reading import MAX_BODY_BYTES
from unbake._response.rules import plan
from unbake._response.site import LEAVE, Mode, Parent, Record, RecordEntry, SiteContext
from unbake._text.output import printable
from unbake._web import html_syntax
from unbake._web.content_codings import Body, read_body
from unbake._web.content_codings import parse as parse_codings
from unbake._web.declarations import written_label
