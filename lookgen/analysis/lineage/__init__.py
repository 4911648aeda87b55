"""Binds every piece of SQL and Liquid to the columns of the warehouse."""
