"""Fits the estimate to public measurements, and checks it on models that the fit has not seen."""
