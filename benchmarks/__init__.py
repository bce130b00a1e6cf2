"""Our speed beside the tools that people use now. Run ``make bench``."""
