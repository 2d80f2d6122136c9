"""The mathematics of senses, contexts and relations: arrays in, arrays out."""
