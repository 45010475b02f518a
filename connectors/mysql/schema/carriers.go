package schema

import (
	"fmt"
	"slices"
)

// Carriers returns the folded names of the tables through which cascades reach one.
func (o *Options) Carriers(listing Listing, name string) []string {
	all := []string{o.Fold(name)}
	for i := 0; i < len(all) && listing[all[i]] != nil; i++ {
		for _, c := range listing[all[i]].Cascades {
			name := o.Fold(o.Local(c.Parent))
			if parent := listing[name]; parent != nil && !slices.Contains(all, name) &&
				slices.ContainsFunc(parent.Cascades, func(in Cascade) bool { return in.Feeds(c) }) {
				all = append(all, name)
			}
		}
	}
	return all[1:]
}

// obstacle says why a table that is wanted cannot be replicated.
func (o *Options) obstacle(listing Listing, l *Listed) (reason, remedy string) {
	own := func(l *Listed) (reason, remedy string) {
		for _, c := range l.Cascades {
			if l.reason == "" && (c.ParentColumns == nil || slices.Contains(Ordinals(c.ParentColumns, c.Referenced), -1)) {
				return fmt.Sprintf("foreign key %s cascades from %s.%s, which is missing, not readable or kept out of the binary log", c.Name, c.Parent.Database, c.Parent.Table),
					fmt.Sprintf("GRANT SELECT ON %s TO %s;", o.Quoted(o.Local(c.Parent)), l.account)
			}
		}
		return l.reason, l.remedy
	}
	reason, remedy = own(l)
	for _, name := range o.Carriers(listing, l.Name) {
		if carrier := listing[name]; reason != "" {
			break
		} else if !o.Selects(carrier.Name) {
			reason = fmt.Sprintf("cascades reach it through table %s, which --tables must then choose too", shown(carrier.Name))
		} else if reason, remedy = own(carrier); reason != "" {
			reason = fmt.Sprintf("cascades reach it through table %s, and %s", shown(carrier.Name), reason)
		}
	}
	return reason, remedy
}
