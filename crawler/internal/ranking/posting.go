package ranking

// A Posting is what an index knows of one term in one page.
type Posting struct {
	Document int64
	InBody   int32
	TitleAt  int32 // where the term first begins in the title, or -1
}

// Add takes in the page's posting for another word with the term's prefix.
func (p *Posting) Add(q Posting) {
	p.InBody += q.InBody
	if p.TitleAt < 0 || q.TitleAt >= 0 && q.TitleAt < p.TitleAt {
		p.TitleAt = q.TitleAt
	}
}

// sift keeps those of list whose pages are in others or, if in is false, are
// not. Both must ascend.
func sift(list, others []Posting, in bool) []Posting {
	kept := list[:0]
	for _, p := range list {
		others = skipTo(others, p.Document)
		if in == (len(others) > 0 && others[0].Document == p.Document) {
			kept = append(kept, p)
		}
	}
	return kept
}

// skipTo drops the postings before document from the start of list.
func skipTo(list []Posting, document int64) []Posting {
	for len(list) > 0 && list[0].Document < document {
		list = list[1:]
	}
	return list
}
