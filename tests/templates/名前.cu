// A byte order mark, CRLF, tabs, and a comment with é, ', " and @( in it.
@(kernel 足す) {
	/* größer */
	unsigned schritt_ü = δ;
	λ[threadIdx.x] += schritt_ü + sizeof("é"); // 終わり
}
