cmake_minimum_required(VERSION 3.20)
project(vision_msgs C CXX)
include(../interfaces.cmake)
