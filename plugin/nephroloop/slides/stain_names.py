"""The names that labs give their stains."""

import re

# Silver is first, since its full name begins as PAS's does.
_WORDS = {
    "silver": {"silver", "jones", "methenamine", "pams", "pasm", "pam", "jms"},
    "trichrome": {"trichrome", "trichrom", "masson", "massons", "mallory", "afog", "mt", "tri"},
    "PAS": {"pas", "schiff", "pasd", "dpas"},
    "H&E": {"he", "hne", "eosin"},
}


def stain_named(text: str) -> str:
    """One of STAINS, from free text such as "Masson's trichrome" or "h & e"."""
    words = set(re.findall("[a-z]+", re.sub(r"\bh\s*(and|[&+/-])\s*e\b", "he", text.casefold())))
    return next((stain for stain, own in _WORDS.items() if own & words), "other")
