package samplelog

// The made-up site. An entry that is listed twice is drawn twice as often.
// Together the tables give a mean line of about 246 bytes, on which the
// benchmark's targets rest.

const visitors = 5000

var networks = [][4]byte{{192, 0, 2}, {198, 51, 100}, {203, 0, 113}}

var parameters = []string{"id", "item", "cart", "session", "campaign", "experiment", "return_to", "seen"}

var protocols = []string{"HTTP/1.1", "HTTP/1.1", "HTTP/1.1", "HTTP/1.1", "HTTP/2.0", "HTTP/2.0", "HTTP/2.0", "HTTP/1.0"}

var (
	pageStatuses  = []int{200, 200, 200, 200, 200, 200, 200, 200, 200, 200, 200, 200, 301, 304, 404, 500}
	assetStatuses = []int{200, 200, 200, 304}
	apiStatuses   = []int{200, 200, 200, 200, 200, 200, 200, 200, 200, 200, 200, 400, 401, 429, 502, 503}
)

type page struct {
	method   string
	url      string // # stands for the line's number
	size     int    // mean bytes of a response
	statuses []int
}

var pages = []page{
	{"GET", "/?visit=#", 18_000, pageStatuses},
	{"GET", "/?utm_source=newsletter&utm_medium=email&visit=#", 18_000, pageStatuses},
	{"GET", "/blog/2026/02/choosing-a-tent-for-winter?visit=#", 31_000, pageStatuses},
	{"GET", "/blog/2025/11/ten-walks-by-the-sea?visit=#", 27_000, pageStatuses},
	{"GET", "/products/boots/leather-hiking-boot?size=42&visit=#", 44_000, pageStatuses},
	{"GET", "/products/jackets?sort=price&page=2&visit=#", 52_000, pageStatuses},
	{"GET", "/search?q=rain+jacket&visit=#", 23_000, pageStatuses},
	{"GET", "/search?q=caf%C3%A9+stove&lang=fr&visit=#", 21_000, pageStatuses},
	{"GET", "/orders/#/receipt", 9_000, pageStatuses},
	{"GET", "/feed.xml?visit=#", 14_000, assetStatuses},
	{"GET", "/static/css/site.4f9c21d7.min.css?v=#", 36_000, assetStatuses},
	{"GET", "/static/js/vendor.b81e03aa.bundle.js?v=#", 240_000, assetStatuses},
	{"GET", "/static/fonts/inter-latin-regular.woff2?v=#", 48_000, assetStatuses},
	{"GET", "/images/products/thumbnails/320x240/#.webp", 12_000, assetStatuses},
	{"GET", "/images/banners/spring-sale-1600w.jpg?v=#", 310_000, assetStatuses},
	{"GET", "/favicon.ico?v=#", 1_100, assetStatuses},
	{"GET", "/downloads/catalogue-2026.pdf?visit=#", 4_200_000, []int{200, 206}},
	{"GET", "/api/v2/products?category=tents&limit=50&trace=#", 7_000, apiStatuses},
	{"POST", "/api/v2/cart/items?trace=#", 400, apiStatuses},
	{"PUT", "/api/v2/wishlists/#", 300, apiStatuses},
	{"DELETE", "/api/v2/cart/items/#", 100, []int{204, 204, 204, 404}},
	{"POST", "/account/login?next=%2Fcheckout&visit=#", 600, []int{302, 302, 302, 403}},
	{"HEAD", "/healthz?probe=#", 2, []int{200}},
	{"GET", "/old-shop/index.php?session=#", 500, []int{404, 410}},
}

var referers = []string{
	"",
	"",
	"",
	"",
	"",
	"https://www.example.com/",
	"https://www.example.com/",
	"https://www.example.com/products/jackets?sort=price&page=2",
	"https://www.example.com/products/boots/leather-hiking-boot",
	"https://www.example.com/blog/2026/02/choosing-a-tent-for-winter",
	"https://www.example.com/search?q=rain+jacket",
	"https://www.example.com/checkout/delivery",
	"https://search.example.org/results?q=best+hiking+boots+2026",
	"https://forum.example.org/t/what-to-pack-for-a-week/48213",
	"https://news.example.net/outdoors/spring-gear-guide",
	"http://mail.example.net/",
}

var userAgents = []string{
	"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/133.0.0.0 Safari/537.36",
	"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0.0.0 Safari/537.36",
	"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/133.0.0.0 Safari/537.36 Edg/133.0.0.0",
	"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/132.0.0.0 Safari/537.36 OPR/117.0.0.0",
	"Mozilla/5.0 (Windows NT 6.1; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/109.0.0.0 Safari/537.36",
	"Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:135.0) Gecko/20100101 Firefox/135.0",
	"Mozilla/5.0 (Windows NT 10.0; WOW64; Trident/7.0; rv:11.0) like Gecko",
	"Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/133.0.0.0 Safari/537.36",
	"Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.3 Safari/605.1.15",
	"Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.6 Safari/605.1.15",
	"Mozilla/5.0 (Macintosh; Intel Mac OS X 10.15; rv:134.0) Gecko/20100101 Firefox/134.0",
	"Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/132.0.0.0 Safari/537.36",
	"Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0",
	"Mozilla/5.0 (X11; Ubuntu; Linux x86_64; rv:135.0) Gecko/20100101 Firefox/135.0",
	"Mozilla/5.0 (X11; CrOS x86_64 14541.0.0) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/132.0.0.0 Safari/537.36",
	"Mozilla/5.0 (iPhone; CPU iPhone OS 18_3 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.3 Mobile/15E148 Safari/604.1",
	"Mozilla/5.0 (iPhone; CPU iPhone OS 17_6_1 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.6 Mobile/15E148 Safari/604.1",
	"Mozilla/5.0 (iPhone; CPU iPhone OS 18_2 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) CriOS/133.0.6943.84 Mobile/15E148 Safari/604.1",
	"Mozilla/5.0 (iPhone; CPU iPhone OS 16_7 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Mobile/15E148",
	"Mozilla/5.0 (iPad; CPU OS 17_7 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.7 Mobile/15E148 Safari/604.1",
	"Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/133.0.0.0 Mobile Safari/537.36",
	"Mozilla/5.0 (Linux; Android 15; Pixel 8) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/132.0.6834.163 Mobile Safari/537.36",
	"Mozilla/5.0 (Linux; Android 14; SM-S921B) AppleWebKit/537.36 (KHTML, like Gecko) SamsungBrowser/27.0 Chrome/125.0.0.0 Mobile Safari/537.36",
	"Mozilla/5.0 (Linux; Android 13; SM-X200) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0.0.0 Safari/537.36",
	"Mozilla/5.0 (Android 14; Mobile; rv:135.0) Gecko/135.0 Firefox/135.0",
	"Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)",
	"Mozilla/5.0 (compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm)",
	"Mozilla/5.0 (compatible; ExampleBot/1.4; +https://crawler.example.org/about)",
	"curl/8.11.1",
	"python-requests/2.32.3",
	"okhttp/4.12.0",
	"Go-http-client/2.0",
}
