package main

import (
	"database/sql"
	"log"
	"os"

	_ "github.com/lib/pq"
)

func main() {
	db, err := sql.Open("postgres", os.Getenv("DATABASE_URL"))
	if err == nil {
		_, err = db.Exec(`
			CREATE TABLE shop_item (id serial PRIMARY KEY, name text NOT NULL, price integer);
			INSERT INTO shop_item (name) VALUES ('from Go')`)
	}
	if err != nil {
		log.Fatal(err)
	}
}
