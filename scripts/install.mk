# `make install`, `make uninstall` and `make deb`. The Makefile includes this.
PREFIX ?= /usr/local
INSTALL_ROOT = $(DESTDIR)$(PREFIX)

.PHONY: install uninstall deb
install: $(BUILD)/cloche
	scripts/install $< '$(INSTALL_ROOT)' '$(PREFIX)'

uninstall:
	cd '$(INSTALL_ROOT)' && rm -rf bin/cloche share/cloche share/doc/cloche \
	    share/man/man1/cloche.1 share/bash-completion/completions/cloche

deb: $(BUILD)/cloche
	scripts/deb/make $< $(BUILD)
