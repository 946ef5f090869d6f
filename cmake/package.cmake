# "cmake --install" puts the binary on the machine that built it. For others, see scripts/package.
include(GNUInstallDirs)
install(TARGETS dapr-redisstream)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
