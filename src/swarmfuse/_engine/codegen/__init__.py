"""Joins the prelude, the objective, the method and a driver into one C text, and builds it."""
