"""Tables in, one offline HTML file and its figures out."""
