import pytest

import kgemb

PEOPLE = [
    ("fan", "Fan Bingbing", "actress", "A Chinese actress. She starred in films.", 10),
    ("li", "Li Bingbing", "actress", "A Chinese actress. She began in television.", 100),
    ("feng", "Feng Xiaogang", "director", "A Chinese director. He makes comedies.", 50),
    ("awards", "Golden Horse Awards", "prize", "A film prize. It is given in Taipei.", 50),
    ("cap", "Captain America", "superhero", "A superhero. He carries a shield.", 50),
    ("u2", "U2", "band", "A rock band. They come from Dublin.", 50),
]
PLACES = [
    {"id": "us", "name": "United States", "types": ["country"], "popularity": 3e8},
    {"id": "or", "name": "Oregon", "types": ["state"]},
    {"id": "me", "name": "Maine", "types": ["state"]},
    {
        "id": "portland-or",
        "name": "Portland",
        "types": ["town"],
        "popularity": 6e5,
        "lat": 45.5,
        "lon": -122.7,
    },
    {
        "id": "portland-me",
        "name": "Portland",
        "types": ["town"],
        "popularity": 7e4,
        "lat": 43.7,
        "lon": -70.3,
    },
    {"id": "salem", "name": "Salem", "types": ["town"], "popularity": 2e5, "lat": 44.9, "lon": -123.0},
    {"id": "bangor", "name": "Bangor", "types": ["town"], "popularity": 3e4, "lat": 44.8, "lon": -68.8},
    {"id": "lighthouse", "name": "Head Light", "lat": 43.6, "lon": -70.2},
    {"id": "orchard", "name": "Orchard Road", "types": ["street"]},
    {"id": "quay", "name": "Clarke Quay", "types": ["street"]},
    {"id": "kopi-orchard", "name": "Kopi Corner", "types": ["cafe"]},
    {"id": "kopi-quay", "name": "Kopi Corner", "types": ["cafe"]},
    {"id": "tea-orchard", "name": "Tea House", "types": ["cafe"]},
    {"id": "solaris-72", "name": "Solaris", "types": ["film"]},
    {"id": "solaris-02", "name": "Solaris", "types": ["film"]},
    {"id": "stalker", "name": "Stalker", "types": ["film"]},
    {"id": "traffic", "name": "Traffic", "types": ["film"]},
]
PLACES += [{"id": f"{kind}-{number}", "types": [kind]} for kind in ("cafe", "film") for number in range(30)]
INSIDE = "or us, me us, portland-or or, salem or, portland-me me, bangor me"
INSIDE += ", kopi-orchard orchard, tea-orchard orchard, kopi-quay quay"
DIRECTED = "tarkovsky solaris-72, tarkovsky stalker, soderbergh solaris-02, soderbergh traffic"


@pytest.fixture(scope="session")
def tables():
    people = [
        {"id": id, "name": name, "types": [kind], "description": description, "popularity": popularity}
        for id, name, kind, description, popularity in PEOPLE
    ]
    facts = [
        (head, relation, tail)
        for relation, pairs in (("is located in", INSIDE), ("directed", DIRECTED))
        for head, tail in map(str.split, pairs.split(", "))
    ]
    return {"entities": people + PLACES, "relations": facts}


@pytest.fixture(scope="session")
def store(tables, tmp_path_factory):
    return kgemb.build(out=tmp_path_factory.mktemp("setting") / "store", parser="none", **tables)


@pytest.fixture
def linker(store):
    return kgemb.Linker(store)


@pytest.fixture
def marked():
    """A document whose mentions stand in square brackets, each with a label after any bar."""

    def document(text, **fields):
        plain, mentions = "", []
        for number, piece in enumerate(text.replace("]", "[").split("[")):
            piece, _, label = piece.partition("|")
            if number % 2:
                span = {"start": len(plain), "end": len(plain + piece)}
                mentions.append(span | ({"entity": label} if label else {}))
            plain += piece
        return {"text": plain, "mentions": mentions, **fields}

    return document
