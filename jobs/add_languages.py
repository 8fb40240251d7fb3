"""Add every language that a folder has files for, and learn coreference for all of them at once.

    python jobs/add_languages.py STORE FOLDER [--encoder NAME] [--coreference FILE] [--memory 8GB]

FOLDER holds a folder for each language, named by its code. Each of these is optional:

    fr/corpus*        documents, or a folder of them
    fr/titles.*       else FOLDER/titles.*, a table with a `lang` column, a wiki dump or Wikidata items
    fr/dictionary.*   without one, the encoder translates
"""

import argparse
from pathlib import Path

import kgemb


def add_all(
    store: Path,
    folder: Path,
    encoder: str | None = None,
    coreference: Path | None = None,
    memory: str | None = None,
) -> None:
    for language in sorted(path for path in folder.iterdir() if path.is_dir() and path.name[0] != "."):
        dictionary = sorted(language.glob("dictionary.*")) or None
        kgemb.add_language(
            store,
            language.name,
            sorted(language.glob("corpus*")),
            titles=sorted(language.glob("titles.*")) or sorted(folder.glob("titles.*")) or None,
            dictionary=dictionary,
            encoder=None if dictionary else encoder,
            memory=memory,
            progress=True,
        )
        print(f"added {language.name}")
    if coreference:
        print(kgemb.train_coreference(store, coreference, memory=memory).facts["coreference"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("store", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--encoder")
    parser.add_argument("--coreference", type=Path, help="documents whose mentions have a `cluster`")
    parser.add_argument("--memory", help='a limit such as "8GB"')
    try:
        add_all(**vars(parser.parse_args()))
    except (kgemb.KgembError, OSError) as error:
        raise SystemExit(f"error: {error}") from error
