"""The site log: decisions, site memory, pins and previews."""
