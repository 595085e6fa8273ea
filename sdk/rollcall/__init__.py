"""Rollcall's wire types and graders. Needs neither torch nor a database."""
