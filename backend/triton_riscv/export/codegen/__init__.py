"""A plan as C: `plan_tables` for the runtime, and a `header` for users. The others are tools."""
