"""What users and submitters write and store: checked models, and the JSON, YAML and zip files that hold them."""

from .files import read_limited, user_path
from .json_data import parse_json, with_texts
from .models import MAX_NAME, Document, Hash, Name, UserPath, validated
from .options import CommaList, Cores, Tasks, split_list

__all__ = [
    "MAX_NAME",
    "CommaList",
    "Cores",
    "Document",
    "Hash",
    "Name",
    "Tasks",
    "UserPath",
    "parse_json",
    "read_limited",
    "split_list",
    "user_path",
    "validated",
    "with_texts",
]
