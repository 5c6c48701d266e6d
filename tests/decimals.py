from exactformer.reals import printing
from exactformer.reals.real import terms_of


def decimal_bounds(x, digits=30):
    return printing.decimal_bounds(terms_of(x), digits)
