module shop

go 1.19

require github.com/lib/pq v1.0.0
