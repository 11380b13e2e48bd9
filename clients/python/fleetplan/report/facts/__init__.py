"""What several sections say of a plan: its commitments, figures, sentences, names and colours."""
