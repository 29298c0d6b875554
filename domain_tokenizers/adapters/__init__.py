"""One adapter for each domain. `base.DomainTokenizer` is the contract."""
