package demo

import (
	"fmt"
	"os/exec"
	"strings"
)

// Query is one that the guide suggests.
type Query struct{ Purpose, SQL string }

// Queries give the same answers on the shop and on its replica.
var Queries = []Query{
	{"Revenue by category and country", `SELECT category, country, sum(quantity * i.price) AS revenue
FROM order_items i JOIN products p ON p.id = product_id
  JOIN orders o ON o.id = order_id JOIN customers c ON c.id = customer_id
GROUP BY category, country ORDER BY revenue DESC LIMIT 10;`},
	{"Orders and buyers by month", `SELECT date_trunc('month', placed_at) AS month, count(*) AS orders,
  count(DISTINCT customer_id) AS buyers, round(avg(total), 2) AS basket
FROM orders GROUP BY month ORDER BY month;`},
	{`Live and consistent: both sums move, and always agree (follow it with \watch 0.5)`, `SELECT max(placed_at) AS newest, sum(total) AS by_order,
  (SELECT sum(quantity * price) FROM order_items) AS by_item FROM orders;`},
}

// Guide tells the user how to connect to the replica and to the shop, and what to try.
func (s *Shop) Guide(replicaURL, pageURL, password string) string {
	psql := "psql"
	if _, err := exec.LookPath(psql); err != nil {
		psql = quote(s.cluster.Program(psql))
	}
	var guide strings.Builder
	fmt.Fprintf(&guide, "\nThe shop is taking about %d orders a second, and Pilaster is following it.\n", tradesPerSecond)
	fmt.Fprintf(&guide, "\nWatch it at %s, with the password %s\n", pageURL, password)
	fmt.Fprintf(&guide, "\nConnect to Pilaster from another terminal:\n\n    %s %s\n", psql, quote(replicaURL))
	fmt.Fprintf(&guide, "\nThen turn on \\timing and try:\n")
	for _, query := range Queries {
		fmt.Fprintf(&guide, "\n    -- %s\n    %s\n", query.Purpose, strings.ReplaceAll(query.SQL, "\n", "\n    "))
	}
	fmt.Fprintf(&guide, "\nTo compare, or to change the data, connect to Postgres:\n\n    %s %s\n", psql, quote(s.URL()))
	fmt.Fprintf(&guide, "\nCtrl-C stops both and removes their data.\n")
	return guide.String()
}

// quote makes text one word for a shell.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
