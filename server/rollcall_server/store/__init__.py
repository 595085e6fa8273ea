"""Everything that Rollcall keeps: rows in SQL and files in blobs. The only code that speaks SQL.

All of it is synchronous. From async code, call it through `asyncio.to_thread`.
"""

from rollcall_server.store.database import Store

__all__ = ["Store"]
