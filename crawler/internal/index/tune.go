package index

// T holds the weights of the ranking.
var T = struct{ NoFrag, Form, StopBody, Fallback, Lack, K1, B, Title, Name, Heading, Link, LinkK, LinkPen, Stop, Near, Cover, Pow, HPow, LPow, NameForm, SPow float64 }{
	Form: .5, Lack: 3, K1: 1.2, B: .75, Title: 2.2, Name: 4, Heading: 3, Link: 3, LinkK: 1, LinkPen: .5, Stop: .3, Near: 1, Cover: 1, Pow: 2, HPow: 1, LPow: 2, NameForm: .8, SPow: .5,
}
