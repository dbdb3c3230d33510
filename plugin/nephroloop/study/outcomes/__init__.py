"""Outcome studies: a cohort's scores against kidney function and failure."""
