"""One set of tags for every parser, from spaCy's English labels and Universal Dependencies alike."""

POS_TAGS = (
    "OTHER", "NOUN", "PROPN", "PRON", "NUM", "VERB", "AUX", "ADJ", "ADV",
    "ADP", "DET", "PART", "CCONJ", "SCONJ", "INTJ", "PUNCT", "SYM",
)  # fmt: skip

# Each label, with those merged into it. Fewer labels also mean fewer actions for a slim parser to weigh.
_LABELS = {
    "dep": "",
    "root": "",
    "nsubj": "csubj",
    "nsubjpass": "csubjpass nsubj:pass csubj:pass",
    "obj": "dobj iobj dative",
    "attr": "acomp oprd",
    "xcomp": "",
    "cop": "",
    "prep": "",
    "pobj": "",
    "agent": "obl:agent",
    "case": "",
    "obl": "npadvmod",
    "nmod": "",
    "poss": "nmod:poss det:poss",
    "compound": "amod nummod nmod:desc compound:nn",
    "flat": "name",
    "det": "",
    "appos": "",
    "conj": "",
    "cc": "",
    "acl": "",
    "relcl": "acl:relcl",
    "advcl": "ccomp pcomp parataxis",
    "prt": "compound:prt",
    "aux": "auxpass mark",
    "punct": "",
}
_ENTITY_TYPES = {
    "": "o",
    "PERSON": "per",
    "ORG": "organization",
    "LOC": "gpe fac location place",
    "GROUP": "norp",
    "LANGUAGE": "",
    "EVENT": "",
    "WORK": "work_of_art law",
    "PRODUCT": "",
    "MISC": "",
    "DATE": "time",
    "NUMBER": "cardinal ordinal quantity money percent",
}
LABELS = tuple(_LABELS)
ENTITY_TYPES = tuple(_ENTITY_TYPES)
MISC, DATE, NUMBER = (ENTITY_TYPES.index(name) for name in ("MISC", "DATE", "NUMBER"))


def _codes(merged: dict[str, str]) -> dict[str, int]:
    return {
        alias: code for code, name in enumerate(merged) for alias in (name.lower(), *merged[name].split())
    }


_POS_CODES = {tag: code for code, tag in enumerate(POS_TAGS)}
_LABEL_CODES = _codes(_LABELS)
_TYPE_CODES = _codes(_ENTITY_TYPES)


def pos_code(tag: str) -> int:
    """The place in POS_TAGS of a universal part of speech."""
    return _POS_CODES.get(tag, 0)


def label_code(label: str) -> int:
    """The place in LABELS of a dependency label. An unknown subtype counts as its main type."""
    label = label.lower()
    return _LABEL_CODES.get(label) or _LABEL_CODES.get(label.partition(":")[0], 0)


def type_code(entity_type: str) -> int:
    """The place in ENTITY_TYPES of a recogniser's type."""
    return _TYPE_CODES.get(entity_type.lower(), MISC)


def plain_lemma(lemma: str) -> str:
    """Lower case and no spaces, so that no lemma reads as a placeholder or as two words of a pattern."""
    return "_".join(lemma.lower().split()) or "_"
