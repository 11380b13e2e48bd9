"""The model's decision variables, grouped by what they decide. The rules are written in terms of them."""
