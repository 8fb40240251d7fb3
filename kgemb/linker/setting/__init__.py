"""What a text's setting says: the parent that it replies to (XREF), and its focus (FocalLink)."""
