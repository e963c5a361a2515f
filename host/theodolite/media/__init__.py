"""Files in and out: clips, tables and annotated video."""
