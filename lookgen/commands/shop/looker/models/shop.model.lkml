connection: "shop"

include: "/base/**/*.lkml"
include: "/refinements/*.lkml"
