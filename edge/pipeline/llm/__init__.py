"""What the LLM is asked, and what its answer may change."""
