"""Driving a controller through cases, measuring and judging each drive, and reporting on them."""
